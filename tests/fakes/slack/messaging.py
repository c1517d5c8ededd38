"""The Web API's methods that show something to a whole channel."""

from tests.fakes.slack import rules
from tests.fakes.slack.rules import RefusalError
from tests.fakes.slack.state import BOT, TEAM, payload


class Messaging:
    def __init__(self, state, sockets):
        self.state = state
        self.sockets = sockets
        self.pings = []
        self.violations = []
        self.indicators = set()
        self.echo = True

    def room(self, arguments):
        if not (room := self.state.rooms.get(arguments["channel"])):
            raise RefusalError("channel_not_found")
        if not room.member:
            raise RefusalError("not_in_channel" if room.kind == "channel" else "channel_not_found")
        return room

    def note_pings(self, text, arguments):
        self.pings += rules.PING.findall(f"{text}\n{arguments.get('text', '')}")

    async def chat_postMessage(self, arguments):
        text = rules.shown_text(arguments)
        previews = arguments.get("unfurl_links") or arguments.get("unfurl_media", True)
        if previews and "://" in text:
            self.violations.append("chat.postMessage: a link would unfurl")
        return await self._post("chat.postMessage", arguments, text)

    async def chat_startStream(self, arguments):
        if not arguments.get("thread_ts"):
            raise RefusalError("invalid_thread_ts", violation=True)
        for recipient in ("recipient_user_id", "recipient_team_id"):
            if self.room(arguments).kind != "im" and not arguments.get(recipient):
                raise RefusalError(f"missing_{recipient}", violation=True)
        team = self.state.teams.get(arguments.get("recipient_user_id"), TEAM)
        if arguments.get("recipient_team_id", team) != team:
            self.violations.append("chat.startStream: the recipient is of another team")
        text = rules.shown_text(arguments, may_be_empty=True)
        return await self._post("chat.startStream", arguments, text)

    async def chat_appendStream(self, arguments):
        message = self._stream(arguments)
        addition = rules.shown_text(arguments, may_be_empty=True)
        await self._change("chat.appendStream", message, message.sent + addition, arguments)

    async def chat_stopStream(self, arguments):
        message = self._stream(arguments)
        addition = rules.shown_text(arguments, may_be_empty=True)
        message.streaming = False
        await self._change("chat.stopStream", message, message.sent + addition, arguments)

    async def chat_update(self, arguments):
        message = self._own(arguments)
        if message.streaming:
            raise RefusalError("streaming_state_conflict")
        text = rules.shown_text(arguments, text_limit=4000)
        await self._change("chat.update", message, text, arguments)

    async def chat_delete(self, arguments):
        message = self._own(arguments)
        self.state.remove(message)
        await self.sockets.deleted(message)

    async def assistant_threads_setStatus(self, arguments):
        indicator = (self.room({"channel": arguments["channel_id"]}).id, arguments["thread_ts"])
        (self.indicators.add if arguments["status"] else self.indicators.discard)(indicator)
        self.state.wake("indicators")

    async def reactions_add(self, arguments):
        indicator = (self.room(arguments).id, arguments["timestamp"])
        if indicator in self.indicators:
            raise RefusalError("already_reacted")
        self.indicators.add(indicator)
        self.state.wake("indicators")

    async def reactions_remove(self, arguments):
        self.indicators.discard((self.room(arguments).id, arguments["timestamp"]))

    async def _post(self, method, arguments, text):
        room, thread = self.room(arguments), arguments.get("thread_ts")
        if thread and thread not in room.messages:
            raise RefusalError("cannot_reply_to_message")
        message = self.state.add(room, BOT, rules.displayed(text), thread)
        message.sent = text
        message.streaming = method == "chat.startStream"
        self.indicators.discard((room.id, thread))
        # Slack itself does not know what a message answers. Without a label, the oldest
        # question that is waiting in a thread is the best guess.
        if thread:
            waiting = room.questions.get(thread, [])
            while len(waiting) > 1 and waiting[0] in self.state.first_answered:
                waiting.pop(0)
            message.question = next(iter(waiting), None)
        self._record(method, message, arguments)
        if self.echo:
            await self.sockets.message_event(room, payload(message))
        return {"channel": room.id, "ts": message.id}

    async def _change(self, method, message, text, arguments):
        if len(text) > 12_000:
            raise RefusalError("msg_too_long", violation=True)
        if rules.blocks_made_of(text) > 50:
            raise RefusalError("invalid_blocks", violation=True)
        before = payload(message) if self.echo else None
        message.sent, message.text = text, rules.displayed(text)
        self._record(method, message, arguments)
        if self.echo:
            await self.sockets.changed(message, before)

    def _record(self, method, message, arguments):
        if metadata := arguments.get("metadata"):
            message.fields["metadata"] = metadata
            question = metadata["event_payload"].get("question")
            if message.question not in (None, question):
                self.state.answers[message.question].pop(message.id, None)
            message.question = question
        self.note_pings(message.sent, arguments)
        self.state.record_send(method, message)

    def _own(self, arguments):
        if not (message := self.room(arguments).from_bot.get(arguments["ts"])):
            raise RefusalError("message_not_found")
        return message

    def _stream(self, arguments):
        message = self._own(arguments)
        if not message.streaming:
            raise RefusalError("message_not_in_streaming_state")
        return message
