# shellcheck shell=sh
# minutes WORDS: the reading time, at 200 words a minute.
blog_minutes() {
    echo $(($1 / 200))
}
