package filter

import (
	"cmp"
	"errors"
	"time"

	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/policy"
)

// authorityGrace is how long a client may take to finish its request when the listener has lost a certificate authority.
// The gateway drains the listener then, but a client that always has a request half sent would outlast a drain.
const authorityGrace = 5 * time.Second

var (
	errAuthorityRemoved      = reason.Errorf("wrong_certificate", "an authority was removed from clientCa, so the client must show its certificate again")
	errGrantWithdrawn        = reason.Errorf("grant_withdrawn", "a topic was withdrawn while it was being written or fetched")
	errOtherCluster          = reason.Errorf("cluster_changed", "the listener now leads to another cluster")
	errAuthenticationChanged = reason.Errorf("sign_in_changed", "the listener now authenticates clients in another way")
	errKicked                = reason.Errorf("kicked", "an operator ended the connection")
)

// followPolicy moves the connection to the current catalog, and closes it if its client is no longer allowed.
func (c *Conn) followPolicy() {
	before := c.policy()
	c.takeCatalog(c.gateway.Catalog())
	if c.admitted == nil || c.ending.owed == noAnswers {
		return
	}
	var err error
	if c.policy() != before {
		err = c.recheck()
	}
	if c.policy() != before && c.policy().LacksAuthorityOf(before) {
		c.timeouts.certificateBy = cmp.Or(c.timeouts.certificateBy, c.now.Add(authorityGrace))
	}
	switch {
	case err != nil && !errors.Is(err, auth.ErrCredentialExpired):
		c.revoke(err)
	case c.principal.KeyWithdrawn(c.gateway):
		c.revoke(auth.ErrKeyWithdrawn)
	case c.overdue(c.timeouts.certificateBy):
		c.revoke(errAuthorityRemoved)
	case c.admitted.Kicked():
		c.revoke(errKicked)
	case c.admitted.OverLimit():
		c.revoke(errConnectionLimit)
	case err != nil, c.overdue(c.principal.Credential.Expires()):
		c.expire(auth.ErrCredentialExpired)
	// On a transparent listener, the broker ends a client that does not authenticate again.
	case c.authentication == nil && !c.transparent() && c.overdue(c.principal.Expires):
		c.expire(auth.ErrTokenExpired)
	}
}

func (c *Conn) takeCatalog(catalog *policy.Catalog) {
	before := c.session.Catalog
	if catalog == before {
		return
	}
	c.session.Catalog = catalog
	if c.charges != nil {
		c.charges.Rules = c.rules()
	}
	// A catalog loses its cluster only when the listener is pointed at one that has not been reached.
	if c.clusterID != "" && c.clusterID != catalog.ClusterID() {
		c.abandon(Revoked, errOtherCluster)
	}
	c.clusterID = catalog.ClusterID()
	if before.Policy.Authentication != catalog.Policy.Authentication {
		c.abandon(Revoked, errAuthenticationChanged) // the broker connection is authenticated as someone else
	}
}

// recheck applies a new policy to the principal, and to the requests that are under way.
func (c *Conn) recheck() error {
	if err := c.principal.Recheck(c.conditions()); err != nil {
		return err
	}
	c.session.Subscription = c.principal.Credential.Subscription
	if e := c.request.entry; e != nil && !c.session.MayFinish(&e.Exchange, false) {
		return errGrantWithdrawn
	}
	// Only a close ends a long poll, for which its client chose the length.
	for e := c.queue.head; e != nil; e = e.next {
		if !c.session.MayFinish(&e.Exchange, true) {
			return errGrantWithdrawn
		}
	}
	if c.wait.Reason == wait.Quota {
		c.wait.endEarly() // the quota may have changed
	}
	return nil
}
