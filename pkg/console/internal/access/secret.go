package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// Prefix begins each secret of one kind, so that people and scanners for leaks can tell what it is.
type Prefix string

// A secret is its prefix, the hex digits of its tenant's namespace, an underscore, and 260 random bits in Base32.
const (
	KeyPrefix        Prefix = "fmt_key_"
	InvitationPrefix Prefix = "fmt_inv_"
)

const namespacePrefix = "fission-"

var secretForm = regexp.MustCompile(`^([0-9a-f]{16})_[A-Z2-7]{52,}$`)

// New returns a secret of the tenant, and the digest that is stored in its place.
func (p Prefix) New(namespace string) (secret, digest string) {
	secret = string(p) + strings.TrimPrefix(namespace, namespacePrefix) + "_" + rand.Text() + rand.Text()
	return secret, digestOf(secret)
}

// Marks reports whether the text was meant to be such a secret. It holds for one that was cut short or pasted with its
// quotes too, which demo mode must not take for a token of its own.
func (p Prefix) Marks(text string) bool { return strings.Contains(strings.ToLower(text), string(p)) }

// Parse returns the namespace that a secret names, and its digest.
func (p Prefix) Parse(secret string) (namespace, digest string, ok bool) {
	rest, prefixed := strings.CutPrefix(secret, string(p))
	parts := secretForm.FindStringSubmatch(rest)
	if !prefixed || parts == nil {
		return "", "", false
	}
	return namespacePrefix + parts[1], digestOf(secret), true
}

// digestOf needs neither a salt nor a slow hash, since nobody can guess so many random bits. For the same reason
// digests need not be compared in constant time.
func digestOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
