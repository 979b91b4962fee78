package records

import "slices"

// Level is how severe a line is. The numbers are stored.
type Level int16

// A line that names no level has LevelInfo.
const (
	LevelDebug Level = iota - 1
	LevelInfo
	LevelWarning
	LevelError
)

var levelNames = []string{"debug", "info", "warning", "error"}

func (l Level) String() string { return levelNames[l-LevelDebug] }

// LevelNamed is the inverse of [Level.String].
func LevelNamed(name string) (level Level, known bool) {
	at := slices.Index(levelNames, name)
	return LevelDebug + Level(max(at, 0)), at >= 0
}
