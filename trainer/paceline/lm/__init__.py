"""Language models: users' prompts and rewards, and generating and scoring with a Hugging Face model."""
