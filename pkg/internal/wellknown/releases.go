package wellknown

// What the console writes on Functions and HTTPTriggers, so that the executor and the router run its releases.
const (
	// SplitAnnotation on a Function, as in "shop-r4-1a2b=10", sends that percentage of its calls to another Function of
	// the namespace, however they arrive. While that one does not exist, the Function gets them all.
	SplitAnnotation = "fission.io/split"
	// TakeOverAnnotation on a poolmgr Function holds the UID of another. A cold start takes a pod of that one, if it
	// runs exactly what a new pod would, and so does not load the code again.
	TakeOverAnnotation = "fission.io/take-pods-of"
	// ReleaseAnnotation on a Function holds the number of the release that it runs, which the router records with each call.
	ReleaseAnnotation = "fission.io/release"
	// EnvAnnotation on a Function holds environment variables, as a JSON object of strings.
	EnvAnnotation = "fission.io/env"

	// BuildCacheAnnotation on a Package names another of the namespace, whose build may save this one the
	// installing of its dependencies.
	BuildCacheAnnotation = "fission.io/build-cache"

	// PriorityAnnotation on an HTTPTrigger holds an integer, by default 0. Of two routes that match a request and are
	// both whole paths or both prefixes, the higher one gets it.
	PriorityAnnotation = "fission.io/route-priority"
	// ConfinedAnnotation on an HTTPTrigger, set to "true", keeps its replies' pages and cookies from the other tenants
	// that share its host or its domain.
	ConfinedAnnotation = "fission.io/confined"
)
