"""What the OpenClaw plugin asks for: the agent's tools, `/memory`, capture, jobs and set-up."""
