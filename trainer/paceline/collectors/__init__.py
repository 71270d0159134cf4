"""Acting: workers that step envs and shape what happened for a learner. They need torch only for images."""
