"""Reviewing duplicates: their groups, the marks on them, and moving the spare files."""

from fastapi import APIRouter

from lookalike.web.api.duplicates import groups, marks, moves

router = APIRouter()
for routes in (groups, marks, moves):
    router.include_router(routes.router)
