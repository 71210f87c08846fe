"""The parts that reinforcement learners share: replay, scales, heads, exploration and the agent."""
