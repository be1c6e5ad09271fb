# shellcheck shell=bash
# Completion for gpuj2k. The options and their values come from the program's own help.

_gpuj2k() {
    local program=$1 current=$2 previous=$3 help words=
    if ((COMP_CWORD == 1)); then
        words='encode decode transcode check info compare devices exec --help --version'
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
        case $previous in
        --preset) words=$(sed -nE 's/^  ([a-z0-9-]+): .*/\1/p' <<<"$help") ;;
        --format)
            words='jp2 jph j2k j2c jpc jhc'
            [[ ${COMP_WORDS[1]} != decode ]] || words='png tif jpg pnm ppm pgm pbm pam pfm pgx raw'
            ;;
        --[a-z]*) # a value that lists its choices
            words=$(sed -nE "s/^  $previous ([^ ]+\|[^ ]+|[a-z-]+,[a-z,-]+)( .*)?$/\1/p" <<<"$help")
            words=${words//[|,]/ }
            ;;
        esac
        [[ $current != -* ]] || words=$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")
    fi
    COMPREPLY=()
    local word
    for word in $words; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$word")
    done
}

complete -o default -F _gpuj2k gpuj2k
