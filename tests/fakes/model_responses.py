"""The Responses API's side of the fake model server."""

PARAMETERS = {"model", "input", "stream", "max_output_tokens", "temperature", "reasoning"}
PARAMETERS |= {"text", "tools", "tool_choice", "store", "include"}


def violation(body):
    if unknown := body.keys() - PARAMETERS:
        return f"Unknown parameter: '{min(unknown)}'."
    if body.get("store") is not False:
        return "The provider would keep this conversation."
    reasoned = False
    for item in body["input"]:
        if item["type"] == "reasoning":
            if item.get("encrypted_content") != f"sealed {item['id']}":
                return "Items are not persisted when `store` is set to false."
            reasoned = True
        elif item["type"] == "function_call" and not reasoned:
            return "A 'function_call' item was provided without its required 'reasoning' item."
        elif item["type"] == "function_call_output":
            reasoned = False
    return None


def as_chat(body):
    """The chat completion that asks the same, so that one script serves both APIs."""
    messages = []
    for item in body["input"]:
        if item["type"] == "message":
            messages.append({"role": item["role"], "content": item["content"]})
        elif item["type"] == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            messages[-1].setdefault("tool_calls", []).append({"id": item["call_id"]})
        elif item["type"] == "function_call_output":
            result = {"tool_call_id": item["call_id"], "content": item["output"]}
            messages.append({"role": "tool", **result})
    chat = {
        "max_completion_tokens": body.get("max_output_tokens"),
        "reasoning_effort": body.get("reasoning", {}).get("effort"),
        "response_format": body.get("text", {}).get("format"),
        **{name: body.get(name) for name in ("model", "stream", "temperature", "tools")},
    }
    return {"messages": messages} | {name: v for name, v in chat.items() if v is not None}


def stream(body, answer, chunks, sent, written):
    """The events of one response, which always reasons first."""
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"]}
    yield {"type": "response.created", "response": response | {"output": []}}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    if "reasoning.encrypted_content" in body.get("include", ()):
        reasoning["encrypted_content"] = "sealed rs_1"
    output = [(reasoning, {}, [])]
    if chunks:
        content = [{"type": "output_text", "text": "".join(chunks), "annotations": []}]
        message = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
        output.append((message, {"content": []}, [("output_text", chunk) for chunk in chunks]))
    for call in answer.calls:
        item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id}
        item |= {"name": call.name, "arguments": call.written}
        output.append((item, {"arguments": ""}, [("function_call_arguments", call.written)]))

    for index, (item, at_first, deltas) in enumerate(output):
        yield {"type": "response.output_item.added", "output_index": index, "item": item | at_first}
        for kind, delta in deltas:
            where = {"item_id": item["id"], "output_index": index, "content_index": 0}
            yield {"type": f"response.{kind}.delta", "delta": delta, **where}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}

    if answer.error:
        yield {"type": "error", **answer.error}
    elif answer.finish_reason:
        status = "completed" if answer.finish_reason == "stop" else "incomplete"
        if status == "incomplete":
            reason = answer.finish_reason.replace("length", "max_output_tokens")
            response["incomplete_details"] = {"reason": reason}
        usage = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}
        response |= {"status": status, "output": [item for item, _, _ in output], "usage": usage}
        yield {"type": f"response.{status}", "response": response}
