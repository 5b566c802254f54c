"""Random combinations of job, data, plan and fault, each checked against an oracle. It is too long for CI."""
