// Package digest hashes values by their JSON encoding.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

const shortLength = 10

// Full is the SHA-256 of the values, in hexadecimal. Nobody can find other values with the same digest, so it
// may stand in for them in a comparison that matters to security.
func Full(values ...any) string {
	hash := sha256.New()
	// API types and strings always encode.
	_ = json.NewEncoder(hash).Encode(values)
	return hex.EncodeToString(hash.Sum(nil))
}

// Short is the first 40 bits of [Full]. It makes a name unique, and shows that something has changed. Whoever
// chooses the values can find a collision, so it must never decide an identity or a permission.
func Short(values ...any) string { return Full(values...)[:shortLength] }
