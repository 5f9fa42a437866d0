//go:build poison

package value

const poisonedBuild = true
