"""From a question to its streamed, stored answer."""
