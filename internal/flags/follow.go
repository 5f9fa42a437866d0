package flags

func (o *Options) followFlags() []Flag {
	d := &o.Definition
	return []Flag{
		{Name: "follow", Help: "wait for more at the end of files, through rotations, and take up new files", Set: Switch(&d.Follow)},
		{Name: "skip-existing", Help: "start a new job at the end of the files that are there", Set: Switch(&d.SkipExisting)},
		{Name: "until-idle", Values: "TIME", Help: "stop following once nothing has come for this long", Set: Duration(&d.UntilIdle)},
		{Name: "every", Values: "TIME", Set: Duration(&d.Every),
			Help: "commit this often (default 1m for a dataset); a program over the whole input runs once for each period"},
		{Name: "position", Values: "FILE", Help: "keep the place in FILE, when following to standard output", Set: once(&d.Position)},
	}
}
