# Bash completion for snug and snug-server. Every word comes from the program's own --help.
# shellcheck shell=bash

# _snug_offer WORDS: those that start with what has been typed.
_snug_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

# _snug_options HELP
_snug_options() {
    _snug_offer "$(awk '/^  -/ { print $1 }' <<<"$1")"
}

# _snug_value HELP OPTION: the word after an option in its line, if it takes a value.
_snug_value() {
    awk -v option="$2" '$1 == option && /^  -[^ ]+ [^ ]/ { print $2 }' <<<"$1"
}

# With nothing offered, bash completes file names unless this is called.
_snug_no_files() {
    compopt +o default 2>/dev/null
}

_snug() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} help
    COMPREPLY=()

    if ((COMP_CWORD == 1)); then
        _snug_no_files
        _snug_offer "--help --version $("$program" --help | awk '/^  [a-z]/ { print $1 }')"
        return
    fi
    help=$("$program" "$command" --help 2>/dev/null) || return
    case $(_snug_value "$help" "$previous") in
    FILE* | PATH* | DIR*) ;;
    ?*) _snug_no_files ;;
    *)
        if [[ $command == run && $word != -* ]]; then
            _snug_offer "$("$program" run --list | awk '{ print $1 }')"
        else
            _snug_options "$help"
        fi
        ;;
    esac
}

_snug_server() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 help choices
    COMPREPLY=()

    help=$("$program" --help 2>/dev/null) || return
    choices=$(awk -v option="$previous" '/^  -/ { here = $1 == option }
        here && sub(/^ +One of: /, "") { gsub(/[,.]/, ""); print }' <<<"$help")
    if [[ $word == -* ]]; then
        _snug_options "$help"$'\n  --help\n  --version'
    elif [[ $choices ]]; then
        _snug_offer "$choices"
    elif [[ $(_snug_value "$help" "$previous") =~ ^(yes|no)$ ]]; then
        _snug_offer "yes no"
    fi
}

complete -o default -F _snug snug
complete -o default -F _snug_server snug-server
