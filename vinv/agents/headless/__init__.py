"""One adapter per agent, in the order in which they are looked for."""

from vinv.agents.headless.claude import CLAUDE
from vinv.agents.headless.codex import CODEX
from vinv.agents.headless.copilot import COPILOT
from vinv.agents.headless.cursor import CURSOR
from vinv.agents.headless.gemini import GEMINI

ADAPTERS = {adapter.name: adapter for adapter in (CLAUDE, CODEX, CURSOR, GEMINI, COPILOT)}
