# Turns a --help text into a man page. docs/man.sh sets the variables.
#
# The text is paragraphs: the usage first, then prose, and lists of indented rows under a title.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/"/, "\\(dq", text)
    while (sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    return "\\&" text
}

function enter(title) {
    if (title != section)
        print ".SH " title
    section = title
}

# A row is a word, its value if just one space follows, and its help. In a list that gives
# defaults, the help has lines of its own.
function row(line,    word, value) {
    word = $1
    line = substr(line, length(word) + 3)
    if (has_defaults) {
        print ".TP\n\\fB" roff(word) "\\fR \\fI" roff(substr(line, 2)) "\\fR"
        return
    }
    if (word ~ /^-/ && line ~ /^ [^ ]/) {
        value = " \\fI" roff($2) "\\fR"
        line = substr(line, length($2) + 2)
    }
    sub(/^ +/, "", line)
    print ".TP\n\\fB" roff(word) "\\fR" value "\n" roff(line)
}

BEGIN {
    print ".TH " toupper(name) " 1 " date " \"" version "\" \"User Commands\"\n.nh\n.ad l"
    print ".SH NAME\n" name " \\- " summary
    enter("SYNOPSIS")
}

/^$/ {
    fresh = 1
    next
}

section == "SYNOPSIS" && !fresh {
    sub(/^(Usage:)? +/, "")
    print roff($0) "\n.br"
    next
}

fresh && /^[A-Z][^.]*:$/ {
    has_defaults = /defaults/
    sub(/:$/, "")
    enter(toupper($0))
    listed = 1
    fresh = 0
    next
}

/^  [^ ]/ {
    if (!listed)
        enter("OPTIONS")
    row($0)
    listed = 1
    fresh = 0
    next
}

{
    if (fresh) {
        previous = section
        enter(sub(/^Exit status: /, "") ? "EXIT STATUS" : listed ? "NOTES" : "DESCRIPTION")
        if (section == previous)
            print ".PP"
    }
    sub(/^ +/, "")
    print roff($0)
    fresh = 0
}

END {
    enter("SEE ALSO")
    count = split(pages, others)
    for (i = 1; i <= count; i++)
        if (others[i] != name)
            print ".BR " roff(others[i]) " (1),"
    print "and the manual in\n.IR " roff(docs) " ."
}
