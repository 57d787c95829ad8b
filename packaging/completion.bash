# shellcheck shell=bash
# Bash completion for dagmill. The flags and their values come from --help, so they cannot fall out of date.
_dagmill() {
  local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} choices
  [[ $flag = = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word = = ]] && word=
  if [[ $word = -* ]]; then
    choices=$("$1" --help | sed -n 's/^  \(-[-A-Za-z0-9_]*\).*/\1/p')
  elif [[ $flag =~ ^-[-A-Za-z]+$ ]]; then
    choices=$("$1" --help | sed -n "s/^  -\{0,1\}${flag}[= ]\([^ ]*|[^ ]*\).*/\1/p" | tr '|' ' ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _dagmill dagmill
