// Package datapath relays the frames that carry records: Produce, Fetch, their answers, and the answer to a ShareFetch.
// They are edited where they lie, in three steps:
//
//  1. Parse. A read-only pass describes the frame in a [wire.Plan] of offsets and sizes.
//  2. Decide. Grants, quotas, batch rules and conversion are applied to the plan. They yield [wire.Patches], whose sum
//     gives the frame's new size, or else a wait. After a wait nothing has been sent, and the steps are taken again.
//  3. Commit. The records are counted, and the frame goes on with its patches.
//
// A frame starts with its size, so it can be sent on before it is whole only if its new size can be predicted from its
// head. Such a frame streams: the same three steps run over each window of bytes that has arrived. What cannot be
// removed from a streaming frame is blanked at its old size.
//
// A frame's head is what precedes its topics, its body is all the rest, and its tail is what follows the topics.
//
// To follow a Produce, read produce.go, producetopics.go, batches.go and answer.go.
package datapath
