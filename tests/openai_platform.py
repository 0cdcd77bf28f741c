"""The Batch and Responses APIs in front of the stand-in. Its answers are checked against the openai package's types."""

import json
from collections import Counter
from email import message_from_bytes

import standin
from harness import ModelServer
from openai.types import Batch, FileObject
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming


def chat(body):
    """Responses has no seed, so none counts here."""
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return standin.complete(body | {"seed": 0}) | {"usage": usage}


def response(body):
    assert body.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys() and body["store"] is False
    messages, has_reasoned = [], False
    for item in body["input"]:
        match item.get("type"):
            case "reasoning":
                has_reasoned = item["encrypted_content"] == "sealed"
            case "function_call":
                call = {
                    "id": item["call_id"],
                    "function": {"name": item["name"], "arguments": item["arguments"]},
                }
                if "tool_calls" not in messages[-1]:
                    assert has_reasoned, "a call came back without its reasoning"
                    messages.append({"role": "assistant", "tool_calls": []})
                messages[-1]["tool_calls"].append(call)
            case "function_call_output":
                messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
                has_reasoned = False
            case None:
                messages.append(item)
    assert all(tool["strict"] is False for tool in body.get("tools", ()))
    tools = [{"function": tool} for tool in body.get("tools", ())]
    said = chat({"messages": messages, "tools": tools, "tool_choice": body.get("tool_choice")})["choices"][0][
        "message"
    ]
    output = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"}]
    output += [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in said.get("tool_calls", ())
    ]
    if said["content"]:
        text = {"type": "output_text", "text": said["content"], "annotations": []}
        output.append(
            {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [text]}
        )
    answer = {
        "id": "r",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "completed",
        "output": output,
    }
    Response.model_validate(
        answer := answer | {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    )
    return answer | {"usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}


ANSWERS = {"/v1/chat/completions": chat, "/v1/responses": response}


class Platform(ModelServer):
    """A batch ends when it is looked at for the second time. `fate(line)` may give an item a status, or "expired"."""

    def __init__(self):
        super().__init__()
        self.files, self.batches, self.paid = {}, {}, Counter()
        self.fate, self.most_queued, self.is_held = lambda line: 200, 50_000, False

    def answer(self, request):
        match request["method"], *request["path"].split("/")[2:]:
            case "POST", "files":
                form = message_from_bytes(
                    f"Content-Type: {request['headers']['content-type']}\n\n".encode() + request["body"]
                )
                parts = {
                    part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
                    for part in form.get_payload()
                }
                about = {
                    "object": "file",
                    "bytes": 0,
                    "created_at": 0,
                    "filename": "f",
                    "status": "processed",
                }
                return FileObject(
                    id=self._file(parts["file"]), purpose=parts["purpose"].decode(), **about
                ).model_dump()
            case "GET", "files", name, "content":
                return self.files[name]
            case "POST", "batches":
                name = f"batch-{len(self.batches)}"
                self.batches[name] = Batch(
                    id=name, object="batch", created_at=0, status="validating", **request["body"]
                ).model_dump()
                return self.batches[name]
            case "GET", "batches":
                return {"object": "list", "data": list(self.batches.values()), "has_more": False}
            case "GET", "batches", name:
                return Batch.model_validate(self._advanced(self.batches[name])).model_dump()
        return ANSWERS[request["path"]](request["body"])

    def lines_of(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def _file(self, content):
        with self.lock:
            self.files[name := f"file-{len(self.files)}"] = content
        return name

    def _advanced(self, batch):
        lines = self.lines_of(batch)
        assert (
            len({line["custom_id"] for line in lines}) == len(lines)
            and len({line["body"]["model"] for line in lines}) == 1
        )
        if batch["status"] == "validating" and len(lines) > self.most_queued:
            batch |= {
                "status": "failed",
                "errors": {"data": [{"code": "token_limit_exceeded", "message": "too many"}]},
            }
        elif batch["status"] == "validating":
            batch["status"] = "in_progress"
        elif batch["status"] == "in_progress" and not self.is_held:
            good, bad = [], []
            for line in reversed(lines):
                assert (line["method"], line["url"]) == ("POST", batch["endpoint"])
                status, own = self.fate(line), {"id": "line", "custom_id": line["custom_id"], "error": None}
                if status == 200:
                    self.paid[line["custom_id"]] += 1
                    good.append(
                        own | {"response": {"status_code": 200, "body": ANSWERS[line["url"]](line["body"])}}
                    )
                elif status == "expired":
                    bad.append(
                        own | {"response": None, "error": {"code": "batch_expired", "message": "too late"}}
                    )
                else:
                    bad.append(
                        own
                        | {
                            "response": {
                                "status_code": status,
                                "body": {"error": {"message": "context length"}},
                            }
                        }
                    )
            for name, part in {"output_file_id": good, "error_file_id": bad}.items():
                batch[name] = self._file("\n".join(map(json.dumps, part)).encode()) if part else None
            batch["status"] = "expired" if any(line["error"] for line in bad) else "completed"
            batch["request_counts"] = {"total": len(lines), "completed": len(good), "failed": len(bad)}
        return batch
