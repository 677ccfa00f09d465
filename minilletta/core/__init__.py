"""What every version shares: messages, tools, the conversation log and the loop."""
