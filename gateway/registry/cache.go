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

// Inspect refreshes once, as a gateway would, but writes nothing. A local schema that a gateway would register has id 0.
func Inspect(ctx context.Context, access *Access, spec *api.Schema, side policy.Access) (*payload.View, error) {
	named := targetOf(spec, side)
	if named.action == register {
		named.action = dryRun
	}
	return newSchemaCache(named, slog.New(slog.DiscardHandler)).refresh(ctx, access, newBreaker())
}

// schemaCache is all that has been read for one target. One goroutine uses it.
type schemaCache struct {
	target
	log           *slog.Logger
	subjectCaches []*subjectCache
	// allSchemas has every schema that the subjects have ever had, because records outlive a schema's deletion.
	allSchemas map[int32]*compiledSchema
	last       *payload.View

	local   *payload.Version // the local schema, as the policy has it
	localID int              // and its id, once the registry has given that
}

func newSchemaCache(t target, log *slog.Logger) *schemaCache {
	return &schemaCache{target: t, log: log, allSchemas: map[int32]*compiledSchema{}, last: &payload.View{}}
}

func (m *schemaCache) refresh(ctx context.Context, access *Access, limits *breaker) (view *payload.View, err error) {
	defer func() {
		if cause := recover(); cause != nil { // what a registry holds must not be able to end Envoy
			view, err = nil, fmt.Errorf("panic: %v", cause)
		}
	}()
	began := time.Now()
	client, err := access.client(ctx, limits)
	if err != nil {
		return nil, err
	}
	if err := m.update(ctx, apiClient{client, access}); err != nil {
		return nil, err
	}
	view = m.view(began)
	view.Lag = access.lag
	view.Named, err = m.namedVersion(view)
	if err != nil {
		return nil, err
	}
	m.last = view
	return view, nil
}

func (m *schemaCache) update(ctx context.Context, c apiClient) error {
	if m.definition != "" {
		if err := m.ensureLocalSchema(ctx, c); err != nil {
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
	m.setSubjects(names)
	for _, s := range m.subjectCaches {
		err := s.update(ctx, c)
		missing := errors.Is(err, errNoSubject)
		if missing {
			m.localID = 0
		}
		if err != nil && (!missing || m.action != dryRun) {
			return err
		}
	}
	return nil
}

// setSubjects keeps what has been read of the subjects that stay.
func (m *schemaCache) setSubjects(names []string) {
	before := m.subjectCaches
	m.subjectCaches = make([]*subjectCache, len(names))
	for i, name := range names {
		m.subjectCaches[i] = newSubjectCache(name)
		if known := slices.IndexFunc(before, func(s *subjectCache) bool { return s.name == name }); known >= 0 {
			m.subjectCaches[i] = before[known]
		}
	}
}

// ensureLocalSchema compiles the local schema and, on a producing side, registers it if the registry lacks it.
func (m *schemaCache) ensureLocalSchema(ctx context.Context, c apiClient) (err error) {
	if m.local == nil {
		plan, err := payload.Compile(m.definition)
		if err != nil {
			return fmt.Errorf("the local schema: %w", err)
		}
		m.local = &payload.Version{Plan: plan}
		m.subject = cmp.Or(m.subject, plan.FullName())
	}
	if m.action == readOnly || m.localID != 0 {
		return nil
	}
	m.localID, err = c.find(ctx, m.subject, m.definition)
	if err != nil || m.localID != 0 {
		return err
	}
	if m.action == dryRun {
		return c.checkCompatibility(ctx, m.subject, m.definition)
	}
	m.localID, err = c.register(ctx, m.subject, m.definition)
	if err == nil {
		m.log.Info("registered the local schema", "subject", m.subject, "id", m.localID)
	}
	return err
}

func (m *schemaCache) view(asOf time.Time) *payload.View {
	listed, live := map[int32]bool{}, map[int32]bool{}
	sharedWith := map[int32]string{}
	for _, s := range m.subjectCaches {
		for _, found := range s.versions {
			listed[found.id] = true
			m.remember(found)
			if s.name != m.allSchemas[found.id].subject {
				sharedWith[found.id] += s.name + "\n"
			}
		}
		for _, number := range s.live {
			live[s.versions[number].id] = true
		}
	}
	view := &payload.View{AsOf: asOf, Pinned: m.pinned(), ByID: map[int32]*payload.Version{}, ByGUID: map[payload.GUID]*payload.Version{}}
	for id, found := range m.allSchemas {
		version := &payload.Version{
			ID: id, Subject: found.subject, SharedWith: sharedWith[id],
			Plan: found.plan, Err: found.compileErr, WriteRule: found.writeRule, Deleted: !live[id], Purged: !listed[id],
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
		for _, s := range m.subjectCaches {
			view.Latest[s.name] = view.ByID[s.versions[s.newest()].id]
		}
	}
	return view
}

func (m *schemaCache) remember(found *compiledSchema) {
	if known := m.allSchemas[found.id]; known != nil && known.identity == found.identity {
		return
	}
	m.allSchemas[found.id] = found
	switch {
	case found.compileErr != nil:
		m.log.Error("cannot use a version; consumers will wait at its records, and producers cannot write them", "id", found.id, "error", found.compileErr)
	case found.writeRule != "":
		m.log.Warn("a version has a rule that the gateway does not run; it encodes no JSON under it", "id", found.id, "rule", found.writeRule)
	}
}

// namedVersion picks the version that the setting names.
func (m *schemaCache) namedVersion(view *payload.View) (*payload.Version, error) {
	id := int32(cmp.Or(m.id, m.localID))
	switch {
	case id != 0:
	case m.local != nil && m.action != register:
		return m.local, nil
	case m.local == nil:
		s := m.subjectCaches[0]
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
