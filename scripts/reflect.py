#!/usr/bin/env python3
from _launch import run

run("reflect")
