"""Reads an answer as a client would: its body, where it redirects, its links and forms."""

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.catalog.html import Page, local_target, parse_page, path_of
from vinv.exercise.explore.harvest import Harvest
from vinv.exercise.explore.journal import Entry
from vinv.exercise.explore.learning import Learner
from vinv.exercise.explore.pool import Pool
from vinv.exercise.explore.scene import Sent
from vinv.exercise.explore.tokens import LinkedTokens
from vinv.messages.service import ServiceAccess

_MAX_LINKS = 400  # of one page


class Reader:
    def __init__(
        self, access: ServiceAccess, catalog: Catalog, learner: Learner, pool: Pool
    ) -> None:
        self._access, self._catalog, self._learner, self._pool = access, catalog, learner, pool
        self.tokens = LinkedTokens()

    def _url(self, sent: Sent) -> str:
        url = sent.entry.step.path
        for name, value in sent.entry.step.inputs.path.items():
            is_plain = isinstance(value, str | int) and str(value).isalnum()
            url = url.replace(f"{{{name}}}", str(value) if is_plain else "1")
        return self._access.base_path + url

    def _within(self, link: str) -> str:
        return link.removeprefix(self._access.base_path) or "/"

    def page(self, sent: Sent) -> Page | None:
        if sent.page is None and "html" in sent.reply.media_type and sent.reply.status == 200:
            sent.page = page = parse_page(sent.reply.text, self._url(sent), self._access.host)
            page.links = [self._within(link) for link in page.links[:_MAX_LINKS]]
            for form in page.forms:
                form.action = self._within(form.action)
        return sent.page

    def redirect(self, sent: Sent) -> str:
        """The path and query that an answer points to, if it is the app's own."""
        location = sent.reply.location
        target = location and local_target(self._url(sent), location, self._access.host)
        return self._within(target) if target else ""

    def shows_form_again(self, operation: Operation, sent: Sent) -> bool:
        """A form that comes back in answer to itself was refused."""
        page = self.page(sent)
        return any(
            form.method == "POST"
            and operation.match(path_of(form.action)) is not None
            and any(control.type not in ("hidden", "submit") for control in form.controls)
            for form in (page.forms if page else ())
        )

    def harvest(self, operation: Operation, sent: Sent, maker: Entry | None) -> Harvest:
        scope = {thing.noun: thing for thing in sent.targets}
        harvest = Harvest(self._pool, sent.entry, scope, maker)
        harvest.read_body(operation, sent.reply)
        if target := self.redirect(sent):
            if not sent.entry.causes:
                self._learner.read_link(target)
            harvest.read_location(self._catalog, target)
        if page := sent.page if operation.writes else self.page(sent):
            matches = [*map(self._learner.read_link, page.links)]
            matches += map(self._learner.read_form, page.forms)
            for matched in filter(None, matches):
                harvest.read_link(sent.reply, *matched)
                self.tokens.note(sent.entry, *matched)
        return harvest
