package tree

// onlyFolder has no flag here. No agent runs on Windows, but the command-line client uses [CheckShape].
const onlyFolder = 0
