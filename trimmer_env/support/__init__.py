"""What every package needs and is not the task: errors, files, the console, jobs, plug-ins, plots and limits."""
