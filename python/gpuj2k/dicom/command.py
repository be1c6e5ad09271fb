"""gpuj2k-dicom: its arguments, its signals and its exit status."""

import argparse
import signal
import sys
import warnings
from collections.abc import Sequence
from types import FrameType

import gpuj2k
from gpuj2k.dicom.console import PROGRAM, Console, say
from gpuj2k.dicom.plan import make_plan
from gpuj2k.dicom.study import Conversion
from gpuj2k.dicom.targets import TargetOptions, choose_target

_FAILED, _WRONG_USAGE = 1, 2

_SYNTAXES = """\
SYNTAX is one of these, or the UID of one transfer syntax:
  htj2k           HTJ2K Lossless RPCL (.202), and HTJ2K (.203) for lossy frames
  j2k             JPEG 2000 Lossless (.90), and JPEG 2000 (.91) for lossy frames
  htj2k-rpcl      always .202
  htj2k-lossless  always .201
  j2k-lossless    always .90
  uncompressed    Explicit VR Little Endian

The exit status is 0 when all is done, 1 if a file failed and 2 for wrong usage."""


class _Interrupt(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Converts DICOM studies to or from JPEG 2000 and HTJ2K. Every frame is\n"
        "checked against its source, and files that are not converted are copied.",
        epilog=_SYNTAXES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="IN", help="a file, or a folder with all that is below it")
    add("--out-dir", required=True, metavar="DIR", help="gets the files under their own names")
    add("--to", default="htj2k", metavar="SYNTAX", help="see below; the default is htj2k")
    add("--ratio", type=float, metavar="R", help="add loss, to make each frame R times smaller")
    add("--psnr", type=float, metavar="DB", help="add loss, down to this PSNR")
    add("--max-error", type=int, metavar="N", help="add loss, but change no sample by more than N")
    add("--effort", type=int, choices=(1, 2, 3), help="higher takes longer, for smaller frames")
    add("--tune", choices=("psnr", "visual"), help="what lossy coding spends its bytes on")
    add("--overwrite", action="store_true", help="replace outputs that hold something else")
    add("--skip-existing", action="store_true", help="leave whole outputs alone, to resume a run")
    add("--verify", action="store_true", help="with --skip-existing, check their frames too")
    add("--recursive", action="store_true", help="always so")
    add("--backend", choices=("auto", "cuda", "cpu"), help="default: GPUJ2K_BACKEND, or auto")
    add("--device", type=int, default=0, metavar="N", help="the GPU")
    add("--threads", type=int, metavar="N", help="the codec's CPU threads")
    add("-v", "--verbose", action="store_true", help="say what becomes of each file")
    add("-q", "--quiet", action="store_true", help="errors only")
    add("--json", action="store_true", help="a line for each file on standard output")
    add("--version", action="version", version=f"{PROGRAM} {gpuj2k.__version__}")
    return parser


def _run(asked: argparse.Namespace) -> int:
    target = choose_target(
        asked.to, **{name: getattr(asked, name) for name in TargetOptions.__annotations__}
    )
    plan = make_plan(asked.inputs, asked.out_dir)
    if not plan.entries:
        say(f"there is no file in {', '.join(asked.inputs)}")
        return _FAILED
    console = Console(plan, asked.quiet, asked.verbose, asked.json)
    with gpuj2k.Codec(asked.backend, device=asked.device, threads=asked.threads) as codec:
        rules = asked.overwrite, asked.skip_existing, asked.verify
        Conversion(target, codec, *rules, console.tell, console.advance).run(plan)
    console.sum_up()
    return _FAILED if console.counts["failed"] else 0


def _interrupt(number: int, _: FrameType | None) -> None:
    raise _Interrupt(number)


def main(arguments: Sequence[str] | None = None) -> int:
    asked = _parser().parse_intermixed_args(arguments)
    # What nohup has set aside stays so.
    handlers = {
        number: signal.signal(number, _interrupt)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        with warnings.catch_warnings():
            # These name no file, and may quote a patient's data. Outcomes say what matters.
            warnings.simplefilter("ignore")
            return _run(asked)
    except gpuj2k.Error as error:
        say(str(error))
        return _WRONG_USAGE if isinstance(error, gpuj2k.ArgumentError) else _FAILED
    except OSError as error:
        say(f"the log cannot be written: {error.strerror}")
        return _FAILED
    except _Interrupt as interrupt:
        say("interrupted; unfinished outputs are removed")
        # Dying of the signal itself tells a calling shell to stop as well.
        signal.signal(interrupt.number, signal.SIG_DFL)
        signal.raise_signal(interrupt.number)
        return 128 + interrupt.number
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


if __name__ == "__main__":
    sys.exit(main())
