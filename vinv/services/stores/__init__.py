"""Throwaway servers that stand in for an app's real ones."""
