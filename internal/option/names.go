// Code generated from job.Definition by internal/option/gen. DO NOT EDIT.

package option

// Each name is that of a field of job.Definition.
var (
	Search        = Name{"-L", "Job.Search"}
	Shard         = Name{"--shard", "Job.Shard"}
	NullInput     = Name{"-n", "Job.NullInput"}
	Slurp         = Name{"-s", "Job.Slurp"}
	RawInput      = Name{"-R", "Job.RawInput"}
	Stream        = Name{"--stream", "Job.Stream"}
	Seq           = Name{"--seq", "Job.Seq"}
	Each          = Name{"--each", "Job.Each"}
	Encoding      = Name{"--encoding", "Job.Encoding"}
	MaxRecord     = Name{"--max-record", "Job.MaxRecord"}
	Header        = Name{"--header", "Job.Header"}
	NoSignRequest = Name{"--no-sign-request", "Job.NoSignRequest"}
	RequestPayer  = Name{"--request-payer", "Job.RequestPayer"}
	From          = Name{"--from", "Job.From"}
	To            = Name{"--to", "Job.To"}
	Separator     = Name{"--separator", "Job.Separator"}
	NoHeader      = Name{"--no-header", "Job.NoHeader"}
	SkipLines     = Name{"--skip-lines", "Job.SkipLines"}
	Strings       = Name{"--strings", "Job.Strings"}
	KeepFormulas  = Name{"--keep-formulas", "Job.KeepFormulas"}
	RawOutput     = Name{"-r", "Job.RawOutput"}
	JoinOutput    = Name{"-j", "Job.JoinOutput"}
	NULOutput     = Name{"--raw-output0", "Job.NULOutput"}
	ASCII         = Name{"-a", "Job.ASCII"}
	SortKeys      = Name{"-S", "Job.SortKeys"}
	Indent        = Name{"--indent", "Job.Indent"}
	Output        = Name{"-o", "Job.Output"}
	Compress      = Name{"--compress", "Job.Compress"}
	Level         = Name{"--level", "Job.Level"}
	Tees          = Name{"--tee", "Job.Tees"}
	Recipients    = Name{"--encrypt-to", "Job.Recipients"}
	Rejects       = Name{"--rejects", "Job.Rejects"}
	SHA256        = Name{"--sha256", "Job.SHA256"}
	MaxRejects    = Name{"--max-rejects", "Job.MaxRejects"}
	ExitStatus    = Name{"-e", "Job.ExitStatus"}
	Resume        = Name{"--resume", "Job.Resume"}
	Workers       = Name{"--workers", "Job.Workers"}
	Rate          = Name{"--rate", "Job.Rate"}
	Memory        = Name{"--memory", "Job.Memory"}
	SpoolDir      = Name{"--spool-dir", "Job.SpoolDir"}
	Schema        = Name{"--schema", "Job.SchemaFile"}
	OutSchema     = Name{"--out-schema", "Job.OutSchemaFile"}
	PartitionBy   = Name{"--partition-by", "Job.PartitionBy"}
	MaxPartitions = Name{"--max-partitions", "Job.MaxPartitions"}
	FileSize      = Name{"--file-size", "Job.FileSize"}
	FileRecords   = Name{"--file-records", "Job.FileRecords"}
	Append        = Name{"--append", "Job.Append"}
	Replace       = Name{"--replace", "Job.Replace"}
	MinRecords    = Name{"--min-records", "Job.MinRecords"}
	Follow        = Name{"--follow", "Job.Follow"}
	SkipExisting  = Name{"--skip-existing", "Job.SkipExisting"}
	UntilIdle     = Name{"--until-idle", "Job.UntilIdle"}
	Position      = Name{"--position", "Job.Position"}
	Every         = Name{"--every", "Job.Every"}
	Multiline     = Name{"--multiline", "Job.Multiline"}
	ReplaceWhere  = Name{"--replace-where", "Job.ReplaceWhere"}
	Upsert        = Name{"--upsert", "Job.Upsert"}
	OutTypes      = Name{"--out-type", "Job.OutTypes"}
	ColumnTypes   = Name{"--type", "Job.ColumnTypes"}
	Missing       = Name{"--missing", "Job.Missing"}
	Decimal       = Name{"--decimal", "Job.Decimal"}
	Time          = Name{"--time", "Job.Time"}
	Late          = Name{"--late", "Job.Late"}
	At            = Name{"--at", "Job.At"}
)

// These are the formats that the declarations of the options list.
var (
	FromFormats = []string{"json", "csv", "tsv", "parquet", "delta", "container"}
	ToFormats   = []string{"json", "csv", "tsv", "parquet", "delta"}
)
