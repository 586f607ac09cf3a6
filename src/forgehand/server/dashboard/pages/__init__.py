"""The pages. A new one is a function that loads its data, a template of its name, and a line here."""

from forgehand.server.dashboard.pages import deliveries, overview, queue, run, runs, usage, workflows
from forgehand.server.dashboard.pages.page import Page, Query
from forgehand.server.dashboard.pages.period import InPeriod

PAGES = (
    Page("overview", "/overview", InPeriod, overview.load, tab="Overview"),
    Page("runs", "/runs", runs.Filters, runs.load, tab="Runs"),
    Page("run", "/runs/{run_id}", run.OneRun, run.load),
    Page("deliveries", "/deliveries", deliveries.Filters, deliveries.load, tab="Deliveries"),
    Page("delivery", "/deliveries/{delivery_id}", deliveries.OneDelivery, deliveries.load_one),
    Page("queue", "/queue", Query, queue.load, tab="Queue"),
    Page("projects", "/projects", usage.Search, usage.projects, tab="Projects"),
    Page("providers", "/providers", InPeriod, usage.providers, tab="Providers"),
    Page("workflows", "/workflows", InPeriod, workflows.load, tab="Workflows"),
)
