#!/usr/bin/env python3
"""The gpuj2k command, as pip installs it. The real program lies in the package, beside its library.

This is not an entry point, which would import the package and NumPy before every run.
"""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("gpuj2k")
if package is None or not package.submodule_search_locations:
    sys.exit("gpuj2k: the Python package that holds this command is not installed")
programs = [os.path.join(folder, "gpuj2k") for folder in package.submodule_search_locations]
for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execv(next(filter(os.path.isfile, programs)), sys.argv)
