"""What `export --redact` catches, on model-labelled sentences that the rules were not built from.

Run `python -m benchmarks.redaction`. Braces mark what should go. Each sentence is redacted alone,
which is the worst case: in a store, a name that is recognised once is caught everywhere.
"""

import re

from hippocampus.api.redacting import new_anonymiser

SENTENCES = {
    "names, written with capitals": """I had lunch with {Priya} {Raman} at the canteen.
        {Oluwaseun} will pick up the keys tomorrow.
        Tell {Bill} that the invoice is late.
        {Grace} is bringing the salad.
        My dentist, Dr. {Stone}, has retired.
        We met {Jean}-{Luc} and {Siobhán} {O'Connor} at the lake.
        {Rose} and I are going camping.
        The report was written by {MÜLLER} last spring.
        Can you remind {Tom} about the tickets?
        {Anna} said that the train was cancelled.
        Our landlord {Piet} van der {Berg} raised the rent.
        {Jack} fixed the boiler.
        Send the draft to {Wei} before lunch.
        {Frank}'s van broke down again.
        Thanks, {Joy}! That helps.
        Meine Kollegin {Annika} kommt später.
        Вчера я встретил {Дмитрия} в парке.
        Mi hermano {Andrés} vive cerca.
        {Chen} from accounts wants the receipts.
        I asked {Will} to water the plants.""",
    "names, in lower case": """my brother {tariq} is visiting next week
        gonna meet {sofia} at six
        tell {dave} i said hi
        my dog is called {biscuit}
        my name is {ingrid} {halvorsen}
        {kwame} owes me a coffee
        my boss {helen} wants it by friday
        dinner with {raj} and {mei} tonight""",
    "names, in scripts without capitals": """我的朋友叫{王小明}。
        {田中}さんと会議があります。
        昨天和{李娜}吃饭了。
        التقيت {أحمد} في السوق
        मेरे भाई का नाम {राहुल} है
        어제 {민수}를 만났어요""",
    "handles and addresses": """Follow me at {@night_owl42} for updates.
        My GitHub is {kvarnstrom}.
        Write to {first.last+news}@{mail.example.org} if it fails.
        I post as {u/sourdough_sam} there.
        Add {mossy#4821} on Discord.
        She is {@lena}@{social.example} now.
        My profile is at linkedin.com/in/{pdunne}.
        I go by {xX_frost_Xx} in the game.
        Mail me: {jo.brandt} at example dot com
        Log in with ssh {deploy7}@{192.0.2.14} first.""",
    "phone numbers": """Ring me on +44 20 {7946} 0958 after five.
        The clinic is (212) {555}-0143.
        My mobile is {07700900123}.
        Call 06 39 {98} 12 34 in the morning.
        Fax: 030/{23125} 456
        Try {555}.867.5309, then the desk.""",
    "local paths": r"""The notes are in /Users/{mkaplan}/Documents/{plans}.md now.
        Look in C:\Users\{Dana} {Whitlock}\Desktop\{budget}.xlsx please.
        It lives in ~/{projects}/{orchard}.
        Mount \\{nas01}\{family} first.
        Open file:///home/{osk}/{diary}.html in a browser.
        I saved it as {clients}/{acme}/{offer}.pdf yesterday.
        Logs go to /var/log/{orchard}/{app}.log on the server.
        It is in /home/{pia}/My {holiday} {photos} somewhere.""",
}
HARMLESS = """I prefer green tea in the morning.
    The meeting is on 2027-03-14 at 10:30.
    We use Python and Postgres at work.
    I run 5 km every Tuesday and/or Friday.
    The budget is 1 250 000 for the year.
    Please keep your answers short.
    My sister keeps bees.
    I am learning Spanish.
    The API returns JSON over HTTP.
    Don't book anything before nine."""


def redact(sentence: str) -> str:
    anonymiser = new_anonymiser()
    anonymiser.learn(sentence)
    return anonymiser.text(sentence)


def is_caught(marked: str) -> bool:
    left = redact(re.sub("[{}]", "", marked))
    return not any(private in left for private in re.findall(r"\{(.+?)\}", marked))


def main() -> None:
    for kind, block in SENTENCES.items():
        lines = [line.strip() for line in block.splitlines()]
        missed = [line for line in lines if not is_caught(line)]
        print(f"{kind}: {len(lines) - len(missed)} of {len(lines)}", *missed, sep="\n  missed: ")
    lines = [line.strip() for line in HARMLESS.splitlines()]
    changed = [redact(line) for line in lines if redact(line) != line]
    print(f"harmless, left alone: {len(lines) - len(changed)} of {len(lines)}", *changed, sep="\n  ")


if __name__ == "__main__":
    main()
