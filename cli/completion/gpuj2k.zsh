#compdef gpuj2k
# Completion for gpuj2k. The options come from the program's own help.

if (( CURRENT == 2 )); then
  compadd -- encode decode transcode check info compare devices exec --help --version
elif [[ $PREFIX == -* ]]; then
  compadd -- $($words[1] $words[2] --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')
elif [[ $words[CURRENT-1] == --preset ]]; then
  compadd -- $($words[1] encode --help | sed -nE 's/^  ([a-z0-9-]+): .*/\1/p')
else
  _files
fi
