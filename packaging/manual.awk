# Fills in a man page's template from what the programs say of themselves, so that the two cannot
# differ. A line of the template may be:
#   @COMMANDS@   a subsection for each command that `nmt --help` lists
#   @VARIABLES@  each variable that `nmt run --help` names
#   @SCRIPT@     `nmt-diff --help`
#   @HEADER@     the public part of nmt.h
# usage: awk -v build=FOLDER -v version=VERSION -f manual.awk TEMPLATE

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    while (sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    return "\\&" text
}

# Ends the current block and begins one of this kind: "text", "code", "flags" or "" for none.
function enter(kind) {
    if (kind == block)
        return
    if (block == "code")
        print ".EE\n.RE"
    if (kind == "code")
        print ".PP\n.RS 2\n.EX"
    else if (kind == "text")
        print ".PP"
    block = kind
}

function put(kind, text) {
    enter(kind)
    print escaped(text)
}

# Sets flag_words and flag_help from a line such as "  -o, --output FILE    Write to FILE".
function is_flag(line) {
    if (!match(line, /^ +(-[A-Za-z], )?--[a-z][a-z.-]*( [A-Z][^ ]*)? /))
        return 0
    flag_words = substr(line, 1, RLENGTH)
    flag_help = substr(line, RLENGTH + 1)
    gsub(/^ +| +$/, "", flag_words)
    sub(/^ +/, "", flag_help)
    return 1
}

function item(label, text) {
    enter("flags")
    print ".TP\n\\fB" escaped(label) "\\fR\n" escaped(text)
}

function finish(source) {
    enter("")
    if (close(source) != 0) {
        print "manual.awk: cannot read " source >"/dev/stderr"
        exit 1
    }
}

function put_help(command,    line) {
    while ((command | getline line) > 0) {
        if (line == "" || line == "Flags:")
            enter("")
        else if (is_flag(line))
            item(flag_words, flag_help)
        else if (sub(/^(Usage: | +)/, "", line))
            put("code", line)
        else
            put("text", line)
    }
    finish(command)
}

function put_commands(command,    line, words, is_listing) {
    while ((command | getline line) > 0) {
        if (line == "" || line == "Commands:") {
            is_listing = line != ""
        } else if (is_listing) {
            split(line, words)
            print ".SS nmt " words[1]
            put_help(build "/nmt " words[1] " --help")
        }
    }
    finish(command)
}

function put_variables(command,    line) {
    while ((command | getline line) > 0) {
        if (is_flag(line) && match(flag_help, /NMT_[A-Z_]+/))
            item(substr(flag_help, RSTART, RLENGTH), "As `nmt run " flag_words "`.")
    }
    finish(command)
}

function put_header(path,    line) {
    while ((getline line <path) > 0 && line !~ /The rest of this file/) {
        if (line ~ /^(#|extern "C"|})/ && line !~ /;/)
            continue
        if (sub(/^(\/\*| \*) ?/, "", line)) {
            sub(/ ?\*\/$/, "", line)
            if (line == "")
                enter("")
            else
                put("text", line)
        } else if (line == "") {
            enter("")
        } else {
            gsub(/static inline /, "", line)
            sub(/^              /, "", line)
            put("code", line)
        }
    }
    finish(path)
}

$0 == "@COMMANDS@" { put_commands(build "/nmt --help"); next }
$0 == "@VARIABLES@" { put_variables(build "/nmt run --help"); next }
$0 == "@SCRIPT@" { put_help(build "/nmt-diff --help"); next }
$0 == "@HEADER@" { put_header("include/nmt.h"); next }
{ gsub(/@VERSION@/, version); print }
