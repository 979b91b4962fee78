package kubeauth

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	typedauthorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

const (
	// reviewLifetime is how long a session keeps a right that has been taken away. A new session asks anew.
	reviewLifetime = 5 * time.Second
	reviewTimeout  = 15 * time.Second
	maxReviews     = 50_000
)

// Right is a verb on a resource, which is written as for kubectl auth can-i: "functions.fission.io", or "pods/log".
type Right struct{ Verb, Resource string }

// Rights returns each of the verbs on each of the resources. Both are separated by spaces.
func Rights(verbs, resources string) (rights []Right) {
	for verb := range strings.FieldsSeq(verbs) {
		for resource := range strings.FieldsSeq(resources) {
			rights = append(rights, Right{verb, resource})
		}
	}
	return rights
}

// functionKinds are what the console makes a function of.
const functionKinds = "functions.fission.io packages.fission.io environments.fission.io httptriggers.fission.io timetriggers.fission.io"

// roleRights are the rights with which one could do by hand what a role may. No rights make an owner.
var roleRights = map[access.Role][]Right{
	// Whoever can give a function a route can call it.
	access.Caller:    Rights("create", "httptriggers.fission.io"),
	access.Viewer:    Rights("list", functionKinds),
	access.Developer: Rights("list create patch delete", functionKinds),
}

// ErrNoRoster is what a Kubernetes identity gets for all that concerns keys, members and the tenant as a whole.
var ErrNoRoster = problem.New(http.StatusForbidden,
	"a Kubernetes identity has no keys or members, and cannot delete its tenant: its namespace's RoleBindings say who may do what, and CI can use a ServiceAccount")

// Reviewer asks the API server what a session may do, and remembers the answers briefly.
type Reviewer struct {
	client  typedauthorizationv1.LocalSubjectAccessReviewsGetter
	answers *cache.LRUExpireCache
	asking  singleflight.Group
}

// NewReviewer makes no request.
func NewReviewer(client typedauthorizationv1.LocalSubjectAccessReviewsGetter) *Reviewer {
	return &Reviewer{client: client, answers: cache.NewLRUExpireCache(maxReviews)}
}

// Require returns a 403 unless the session has the rights that stand for the role, and those besides.
func (r *Reviewer) Require(ctx context.Context, session *Session, role access.Role, besides []Right) error {
	if roleRights[role] == nil {
		return ErrNoRoster
	}
	needed := slices.Concat(roleRights[role], besides)
	allowed := make([]bool, len(needed))
	var reviews []func() error
	for i, right := range needed {
		reviews = append(reviews, func() (err error) {
			allowed[i], err = r.allows(ctx, session, right)
			return err
		})
	}
	if err := reconcile.Parallel(reviews...); err != nil {
		return err
	}
	if i := slices.Index(allowed, false); i >= 0 {
		return problem.New(http.StatusForbidden, "Kubernetes does not let %.200q %s %s in %s; ask for a RoleBinding to the ClusterRole fission-developer",
			session.User.Username, needed[i].Verb, needed[i].Resource, session.Namespace)
	}
	return nil
}

func (r *Reviewer) allows(ctx context.Context, session *Session, right Right) (bool, error) {
	key := session.ID + " " + right.Verb + " " + right.Resource
	if answer, known := r.answers.Get(key); known {
		return answer == true, nil
	}
	answer, err, _ := r.asking.Do(key, func() (any, error) {
		// Others may be waiting for the answer.
		ctx, cancel := context.WithTimeout(apiclient.Charge(context.WithoutCancel(ctx), session.Namespace+"/reviews"), reviewTimeout)
		defer cancel()
		review, err := r.client.LocalSubjectAccessReviews(session.Namespace).Create(ctx, reviewOf(session, right), metav1.CreateOptions{})
		if err != nil {
			return false, err
		}
		r.answers.Add(key, review.Status.Allowed, reviewLifetime)
		return review.Status.Allowed, nil
	})
	return answer == true, err
}

func reviewOf(session *Session, right Right) *authorizationv1.LocalSubjectAccessReview {
	attributes := &authorizationv1.ResourceAttributes{Namespace: session.Namespace, Verb: right.Verb}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(right.Resource, "/")
	attributes.Resource, attributes.Group, _ = strings.Cut(attributes.Resource, ".")
	user := session.User
	// Some authorizers go by these, as OpenShift's does by a token's scopes.
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	return &authorizationv1.LocalSubjectAccessReview{
		ObjectMeta: metav1.ObjectMeta{Namespace: session.Namespace},
		Spec:       authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: attributes, User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra},
	}
}
