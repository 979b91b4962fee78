package agentapi

// What a build command may do beyond the stock protocol, in which it only reads $SRC_PKG and writes $DEPLOY_PKG.
// Our builders' images spell these names out, too.
const (
	// LogSuffix after $SRC_PKG names a file to which the command may copy its output, so that it is seen as it comes.
	LogSuffix = ".log"
	// DependencyRecord is a file at the top of $DEPLOY_PKG, by which the command says that a later build could reuse the
	// dependencies in this result. Its content is the command's own matter.
	DependencyRecord = ".fission-dependencies.json"
	// CacheSuffix after $SRC_PKG names such an earlier result, if there is one. The command may take it apart.
	CacheSuffix = ".cache"
)

// BuildLogPath takes a sealed [BuildLogRequest], and answers with a [BuildLog].
const BuildLogPath = "/v1/build-log"

// MaxBuildLogBytes is a little more than a Package's status keeps, so that the cut can be made, and marked, there.
const MaxBuildLogBytes = 80 << 10

// BuildLogRequest asks what a running build has printed.
type BuildLogRequest struct {
	// Filename is that of the build's [FetchRequest].
	Filename string `json:"filename"`
}

// BuildLog is the end of a build's output so far.
type BuildLog struct {
	// Lines are whole ones. There are none if the build command keeps no log.
	Lines []byte `json:"lines,omitempty"`
}
