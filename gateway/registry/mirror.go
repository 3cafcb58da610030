package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// Inspect looks once, as a gateway would, but writes nothing. A local schema that a gateway would register has id 0.
func Inspect(ctx context.Context, access *Access, spec *api.Schema, side policy.Access) (*payload.View, error) {
	named := targetOf(spec, side)
	if named.duty == register {
		named.duty = rehearse
	}
	return newMirror(named, slog.New(slog.DiscardHandler)).look(ctx, access, newGate())
}

// mirror is all that has been read for one target. One goroutine uses it.
type mirror struct {
	target
	log      *slog.Logger
	followed []*subject
	// ever holds each schema that the subjects have had, since records outlive a schema's deletion.
	ever map[int32]*compiled
	last *payload.View

	local   *payload.Version // the local schema, as the policy has it
	localID int              // and its id, once the registry has given that
}

func newMirror(t target, log *slog.Logger) *mirror {
	return &mirror{target: t, log: log, ever: map[int32]*compiled{}, last: &payload.View{}}
}

func (m *mirror) look(ctx context.Context, access *Access, through *gate) (view *payload.View, err error) {
	defer func() {
		if cause := recover(); cause != nil { // what a registry holds must not be able to end Envoy
			view, err = nil, fmt.Errorf("panic: %v", cause)
		}
	}()
	began := time.Now()
	client, err := access.client(ctx, through)
	if err != nil {
		return nil, err
	}
	if err := m.update(ctx, caller{client, access}); err != nil {
		return nil, err
	}
	view = m.view(began)
	view.Lag = access.lag
	view.Named, err = m.named(view)
	if err != nil {
		return nil, err
	}
	m.last = view
	return view, nil
}

func (m *mirror) update(ctx context.Context, c caller) error {
	if m.definition != "" {
		if err := m.placeLocal(ctx, c); err != nil {
			return err
		}
	}
	names := m.subjectNames()
	if m.id != 0 {
		var err error
		names, err = c.subjectsOf(ctx, m.id)
		if err != nil {
			return err
		}
	}
	m.follow(names)
	for _, s := range m.followed {
		err := s.update(ctx, c)
		missing := errors.Is(err, errNoSubject)
		if missing {
			m.localID = 0
		}
		if err != nil && (!missing || m.duty != rehearse) {
			return err
		}
	}
	return nil
}

// follow keeps what has been read of the subjects that stay.
func (m *mirror) follow(names []string) {
	before := m.followed
	m.followed = make([]*subject, len(names))
	for i, name := range names {
		m.followed[i] = newSubject(name)
		if known := slices.IndexFunc(before, func(s *subject) bool { return s.name == name }); known >= 0 {
			m.followed[i] = before[known]
		}
	}
}

// placeLocal compiles the local schema and, on a producing side, sees that the registry has it.
func (m *mirror) placeLocal(ctx context.Context, c caller) (err error) {
	if m.local == nil {
		plan, err := payload.Compile(m.definition)
		if err != nil {
			return fmt.Errorf("the local schema: %w", err)
		}
		m.local, m.subject = &payload.Version{Plan: plan}, cmp.Or(m.subject, plan.FullName())
	}
	if m.duty == readOnly || m.localID != 0 {
		return nil
	}
	m.localID, err = c.find(ctx, m.subject, m.definition)
	if err != nil || m.localID != 0 {
		return err
	}
	if m.duty == rehearse {
		return c.rehearse(ctx, m.subject, m.definition)
	}
	m.localID, err = c.register(ctx, m.subject, m.definition)
	if err == nil {
		m.log.Info("registered the local schema", "subject", m.subject, "id", m.localID)
	}
	return err
}

func (m *mirror) view(asOf time.Time) *payload.View {
	listed, live := map[int32]bool{}, map[int32]bool{}
	sharedWith := map[int32]string{}
	for _, s := range m.followed {
		for _, found := range s.versions {
			listed[found.id] = true
			m.remember(found)
			if s.name != m.ever[found.id].subject {
				sharedWith[found.id] += s.name + "\n"
			}
		}
		for _, number := range s.live {
			live[s.versions[number].id] = true
		}
	}
	view := &payload.View{AsOf: asOf, Pinned: m.pinned(), ByID: map[int32]*payload.Version{}, ByGUID: map[payload.GUID]*payload.Version{}}
	for id, found := range m.ever {
		version := &payload.Version{
			ID: id, Subject: found.subject, SharedWith: sharedWith[id],
			Plan: found.plan, Flaw: found.flaw, WriteRule: found.writeRule, Deleted: !live[id], Purged: !listed[id],
		}
		if before := m.last.ByID[id]; before != nil && *before == *version {
			version = before
		}
		view.ByID[id] = version
		if found.guid != (payload.GUID{}) {
			view.ByGUID[found.guid] = version
		}
	}
	if m.subjects != "" {
		view.Latest = map[string]*payload.Version{}
		for _, s := range m.followed {
			view.Latest[s.name] = view.ByID[s.versions[s.newest()].id]
		}
	}
	return view
}

func (m *mirror) remember(found *compiled) {
	if known := m.ever[found.id]; known != nil && known.identity == found.identity {
		return
	}
	m.ever[found.id] = found
	switch {
	case found.flaw != nil:
		m.log.Error("cannot use a version; consumers will wait at its records, and producers cannot write them", "id", found.id, "error", found.flaw)
	case found.writeRule != "":
		m.log.Warn("a version has a rule that the gateway does not run; it encodes no JSON under it", "id", found.id, "rule", found.writeRule)
	}
}

// named picks the version that the setting names.
func (m *mirror) named(view *payload.View) (*payload.Version, error) {
	id := int32(cmp.Or(m.id, m.localID))
	switch {
	case id != 0:
	case m.local != nil && m.duty != register:
		return m.local, nil
	case m.local == nil:
		s := m.followed[0]
		if found := s.versions[cmp.Or(m.version, s.newest())]; found != nil {
			id = found.id
		} else if m.last.Named != nil {
			id = m.last.Named.ID
		}
	}
	if view.ByID[id] == nil {
		m.localID = 0
		return nil, fmt.Errorf("the registry lacks the %s", m.target)
	}
	return view.ByID[id], nil
}
