package filter

import "errors"

var (
	errCredentialGone   = because("credential_removed", "the credential has been changed or removed")
	errExpired          = because("credential_expired", "the credential has expired")
	errGrantGone        = because("grant_withdrawn", "a topic was withdrawn while it was being written or fetched")
	errOtherCluster     = because("cluster_changed", "the listener now leads to another cluster")
	errNotFromHere      = because("address_not_allowed", "the address is outside the subscription's allowFrom")
	errWrongCertificate = because("wrong_certificate", "the credential needs a certificate that the client has not shown")
	errOtherSignIn      = because("sign_in_changed", "the listener now signs clients in another way")
	errKicked           = because("kicked", "an operator ended the connection")
)

// followPolicy moves the connection to the current catalog, if that still has a place for it.
func (c *Conn) followPolicy() {
	catalog, before := c.gateway.Catalog(), c.session.Catalog
	c.session.Catalog = catalog
	if catalog != before {
		// A catalog loses its cluster only when the listener is pointed at one that has not been reached.
		if c.clusterID != "" && c.clusterID != catalog.ClusterID() {
			c.abandon(Revoked, errOtherCluster)
		}
		c.clusterID = catalog.ClusterID()
	}
	if before != nil && before.Policy.SignIn != catalog.Policy.SignIn {
		c.abandon(Revoked, errOtherSignIn) // the broker connection is signed in as someone else
	}
	if c.seat == nil || c.closing.abandoned || c.closing.revoked {
		return
	}
	var err error
	if catalog.Policy != before.Policy {
		err = c.changePolicy()
	}
	switch {
	case err != nil && !errors.Is(err, errExpired):
		c.revoke(err)
	case c.keyWithdrawn(c.renewal.key):
		c.revoke(errKeyWithdrawn)
	case c.seat.Kicked():
		c.revoke(errKicked)
	case c.seat.Ousted():
		c.revoke(errNoSeat)
	case err != nil, c.overdue(c.credential.Expires()):
		c.expire(errExpired)
	case c.tokenLapsed():
		c.expire(errTokenExpired)
	}
}

func (c *Conn) changePolicy() error {
	if err := c.adopt(); err != nil {
		return err
	}
	if e := c.intake.current; e != nil && !c.session.MayFinish(&e.Exchange, false) {
		return errGrantGone
	}
	// Only a close ends a long poll, for which its client chose the length.
	for e := c.queue.head; e != nil; e = e.next {
		if !c.session.MayFinish(&e.Exchange, true) {
			return errGrantGone
		}
	}
	if c.hold.throttled {
		c.hold = hold{} // its quota may have changed
	}
	return nil
}

// adopt moves to what the current policy has for the credential that the client has proved, or says why it cannot.
func (c *Conn) adopt() error {
	switch current := c.session.Catalog.Policy.Successor(c.credential); {
	case current == nil:
		return errCredentialGone
	case !current.AllowsCertificate(c.Dialled.Certificate), c.session.Catalog.Policy.NeedsCertificate && !c.Dialled.Certificate.Shown():
		return errWrongCertificate
	case current.Expired(c.now):
		return errExpired
	case len(current.Subscription.AllowFrom) > 0 && !current.Subscription.AllowFrom.Contains(c.address.Addr()):
		return errNotFromHere
	default:
		c.credential, c.session.Subscription = current, current.Subscription
		return nil
	}
}
