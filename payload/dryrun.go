package payload

import (
	"github.com/headgate/headgate/policy"
)

// Snapshot is a [Source] that always returns the same view.
type Snapshot struct{ Found *View }

// View implements [Source].
func (s Snapshot) View() *View { return s.Found }

// Refresh implements [Source].
func (Snapshot) Refresh(string, func()) bool { return false }

// Err implements [Source].
func (Snapshot) Err() error { return nil }

// DryRun is a dry run: it converts one partition's batches as for a consumer, and discards the output. It returns how many records
// would be withheld, and the reason for the last one. The batches must have been written before the rules' view was read.
func (r *Rules) DryRun(batches []byte) (withheld int, reason string) {
	job := NewJob(policy.Consume)
	defer job.Free()
	copy(job.Add(0, 0, &policy.Topic{}, r, len(batches)), batches)
	job.Run()
	return job.parts[0].Counts.Withheld, job.parts[0].withheldFor
}
