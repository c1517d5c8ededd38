"""The boundary with LangChain, which is imported only once a model is needed."""
