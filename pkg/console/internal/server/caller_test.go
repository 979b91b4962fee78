package server

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCallersBehindAProxyAreToldApartByWhatItAdds(t *testing.T) {
	for forwarded, want := range map[string]string{
		"":                          "192.0.2.1",
		"made up":                   "192.0.2.1",
		"made up, 198.51.100.7":     "192.0.2.1 for 198.51.100.7",
		"198.51.100.7:4711":         "192.0.2.1 for 198.51.100.7",
		"2001:db8:1:2:3:4:5:6":      "192.0.2.1 for 2001:db8:1:2::",
		"[::ffff:198.51.100.7]:443": "192.0.2.1 for 198.51.100.7",
	} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("X-Forwarded-For", forwarded)
		assert.Equal(t, want, addressOf(request), forwarded)
	}
}
