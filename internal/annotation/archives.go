package annotation

// The operator sets these on a Namespace, and the storage service reads them.
const (
	// RestoreArchives opens the archives of earlier namespaces of the same name. Its value must be the Namespace's own
	// UID, so that a copy in a backup or a manifest gives a later namespace nothing.
	RestoreArchives = "fission.io/restore-archives"
	// SharedArchives lists the UUIDs of unscoped archives that open for the namespace, whoever owns them.
	SharedArchives = "fission.io/shared-archives"
)
