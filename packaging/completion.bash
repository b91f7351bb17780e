# Bash completion for nmt and nmt-diff. Commands, flags and choices are read from --help, so they
# are always those of the installed programs.
# shellcheck shell=bash

_nmt_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

_nmt_offer_paths() {
    compopt -o filenames 2>/dev/null
    _nmt_offer "$1"
}

# The help of a flag with choices lists them: "The unit: B, KB (the default) or MB".
_nmt_choices() {
    sed -E 's/ \([^)]*\)//g; s/.*: //; s/(,? or|,) /\n/g' <<<"$1" | awk '{ print $1 }'
}

# Sets `value` and `meaning` from the help of flag $1. Fails if it takes no value.
_nmt_takes_value() {
    local line pattern='^ +((-.), )?(--[a-z-]+) ([A-Z][^ ]*) +(.*)'

    while IFS= read -r line; do
        if [[ $line =~ $pattern && ($1 == "${BASH_REMATCH[2]}" || $1 == "${BASH_REMATCH[3]}") ]]; then
            value=${BASH_REMATCH[4]} meaning=${BASH_REMATCH[5]}
            return 0
        fi
    done <<<"$help"
    return 1
}

_nmt_offer_value() {
    case $value in
    DIR) _nmt_offer_paths -d ;;
    FILE) _nmt_offer_paths -f ;;
    BY | FORMAT | LEVEL | UNIT | WHAT) _nmt_offer -W "$(_nmt_choices "$meaning")" ;;
    esac
}

# Word $1 begins a command line of another program.
_nmt_offer_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        _nmt_offer_paths -c
    else
        _nmt_offer_paths -f
    fi
}

_nmt_offer_operand() {
    if [[ $usage =~ PID|TARGET ]]; then
        _nmt_offer -W "$("$nmt" ps 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }')"
    fi
    case $usage in
    *TARGET*) _nmt_offer_paths -f ;;
    *DIR*) _nmt_offer_paths -d ;;
    esac
}

# Completes the words from $1 on, by `help`. Bash splits --flag=value into three words.
_nmt_arguments() {
    local i word value meaning awaits_value=false usage=${help%%$'\n'*}

    for ((i = $1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if $awaits_value; then
            [[ $word == = ]] || awaits_value=false
        elif [[ $word == -- && $help == *' -- '* ]]; then
            _nmt_offer_program $((i + 1))
            return
        elif [[ $word == -* ]]; then
            _nmt_takes_value "$word" && awaits_value=true
        elif [[ $usage == *PROGRAM* ]]; then
            _nmt_offer_program "$i"
            return
        fi
    done
    if $awaits_value; then
        current=${current#=}
        _nmt_offer_value
    elif [[ $current == -* ]]; then
        _nmt_offer -W "$(sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help" | sort -u)"
    elif [[ $usage == *PROGRAM* ]]; then
        _nmt_offer_program "$COMP_CWORD"
    else
        _nmt_offer_operand
    fi
}

_nmt() {
    local program=${1/#\~\//$HOME/} current=${COMP_WORDS[COMP_CWORD]} help
    local nmt=${program%-diff}

    COMPREPLY=()
    if [[ $program == *-diff ]]; then
        help=$("$program" --help 2>/dev/null && "$nmt" diff --help) && _nmt_arguments 1
    elif ((COMP_CWORD == 1)) && [[ $current == -* ]]; then
        _nmt_offer -W '--help --version'
    elif ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
        _nmt_offer -W "$("$nmt" --help 2>/dev/null | sed -nE '/^Commands:/,/^$/s/^  ([^ ]+).*/\1/p')"
    else
        help=$("$nmt" help "${COMP_WORDS[1]}" 2>/dev/null) && _nmt_arguments 2
    fi
    return 0
}

complete -F _nmt nmt nmt-diff
