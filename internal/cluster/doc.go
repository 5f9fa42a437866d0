// Package cluster runs one job as many pieces on Temporal workers.
//
// The output folder holds all the state: a plan, a receipt for each piece, and last the commit.
// Temporal sees only the folder's name, piece numbers and counts, so a job whose history is lost
// continues from the folder. A job goes through [phases]. Each piece is one job.Run, whose datasets stop
// at staged files, and the last step commits those through the same sink.Set as any run does.
package cluster
