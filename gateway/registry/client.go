package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/policy"
)

const (
	// maxVersions bounds those of one subject.
	maxVersions = 1000
	// A compatibility check is against the latest version, or against whichever the subject's level says.
	latestVersion, allVersions = -1, -2
)

var errNoSubject = errors.New("the registry has no such subject")

// apiClient makes the calls of one refresh. Its errors contain no secret.
type apiClient struct {
	client *sr.Client
	access *Access
}

// versions lists a subject's versions in order: all of them, and those that are not soft-deleted.
func (c apiClient) versions(ctx context.Context, subject string) (all, live []int, err error) {
	// In this order, a version that is registered between the two calls is not taken for a deleted one.
	all, err = c.client.SubjectVersions(sr.WithParams(ctx, sr.ShowDeleted), subject)
	if err == nil {
		live, err = c.client.SubjectVersions(ctx, subject)
		if isMissing(err) {
			err = nil
		}
	}
	all = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all, live))))
	switch {
	case isMissing(err) || err == nil && len(all) == 0:
		err = errNoSubject
	case err != nil:
		err = c.access.describeError(err)
	case len(all) > maxVersions:
		err = fmt.Errorf("it has more than %d versions, the limit", maxVersions)
	default:
		return all, live, nil
	}
	return nil, nil, fmt.Errorf("subject %q: %w", subject, err)
}

func (c apiClient) fetch(ctx context.Context, at sr.SubjectVersion) (found registeredSchema, err error) {
	version := strconv.Itoa(at.Version)
	if at.Version == latestVersion {
		version = "latest"
	}
	err = c.client.Do(sr.WithParams(ctx, sr.ShowDeleted), http.MethodGet, "/subjects/"+url.PathEscape(at.Subject)+"/versions/"+version, nil, &found)
	if err == nil && (found.Schema == "" || found.ID != int(int32(found.ID))) {
		err = errors.New("the answer holds no schema with a 32-bit id")
	}
	if err != nil {
		return found, fmt.Errorf("version %d of subject %q: %w", at.Version, at.Subject, c.access.describeError(err))
	}
	return found, nil
}

// subjectsOf lists the subjects that have a schema.
func (c apiClient) subjectsOf(ctx context.Context, id int) (subjects []string, err error) {
	uses, err := c.client.SchemaVersionsByID(sr.WithParams(ctx, sr.ShowDeleted), id)
	if err != nil {
		return nil, fmt.Errorf("id %d: %w", id, c.access.describeError(err))
	}
	for _, use := range uses {
		subjects = append(subjects, use.Subject)
	}
	subjects = slices.Compact(slices.Sorted(slices.Values(subjects)))
	if len(subjects) > policy.MaxSubjects {
		return nil, fmt.Errorf("id %d is in more than %d subjects; name the schema by subject and version", id, policy.MaxSubjects)
	}
	return subjects, nil
}

// find returns the id that a schema has in a subject, or 0.
func (c apiClient) find(ctx context.Context, subject, definition string) (int, error) {
	found, err := c.client.LookupSchema(ctx, subject, sr.Schema{Schema: definition})
	if err != nil && !isMissing(err) {
		return 0, fmt.Errorf("looking for the local schema in subject %q: %w", subject, c.access.describeError(err))
	}
	return found.ID, nil
}

func (c apiClient) register(ctx context.Context, subject, definition string) (int, error) {
	id, err := c.client.RegisterSchema(ctx, subject, sr.Schema{Schema: definition}, -1, -1)
	switch {
	case hasStatus(err, http.StatusConflict):
		return 0, incompatible(subject, c.access.describeError(err))
	case err != nil:
		return 0, fmt.Errorf("registering the local schema in subject %q: %w", subject, c.access.describeError(err))
	}
	return id, nil
}

// checkCompatibility fails as register would for an incompatible schema, and writes nothing.
func (c apiClient) checkCompatibility(ctx context.Context, subject, definition string) error {
	ctx = sr.WithParams(ctx, sr.Verbose)
	verdict, err := c.client.CheckCompatibility(ctx, subject, allVersions, sr.Schema{Schema: definition})
	if hasStatus(err, http.StatusNotFound) && !isMissing(err) { // Apicurio 2.3 has only the other check
		verdict, err = c.client.CheckCompatibility(ctx, subject, latestVersion, sr.Schema{Schema: definition})
	}
	switch {
	case isMissing(err):
	case err != nil:
		return fmt.Errorf("trying the local schema against subject %q: %w", subject, c.access.describeError(err))
	case !verdict.Is:
		cause := cmp.Or(strings.Join(verdict.Messages, "; "), "not compatible")
		return incompatible(subject, fmt.Errorf("the registry answers %.*q", maxQuoted, c.access.redact(cause)))
	}
	return nil
}

func incompatible(subject string, cause error) error {
	return fmt.Errorf("the local schema is incompatible with subject %q: %w", subject, cause)
}
