# The source of a test is the script that builds it.
. "$SRC_PKG"
