package kubewatcher

// Config holds the kubewatcher's own settings.
type Config struct {
	// RouterURL is the router's internal listener. It comes from ROUTER_INTERNAL_URL, or else from the flag
	// --routerUrl.
	RouterURL string
}
