"""What people have written for other agents: command files, skills and imports. It is only ever text for the model."""
