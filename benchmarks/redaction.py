"""What `export --redact` catches, on model-labelled sentences that the rules were not built from.

Run `python -m benchmarks.redaction`. Braces mark what should go. Each sentence is redacted alone,
which is the worst case: in a store, a name that is recognised once is caught everywhere.
"""

import re

from hippocampus.transfer.redacting import new_anonymiser

SENTENCES = {
    "names, written with capitals": """I share an office with {Leila} {Marsh}.
        {Tendai} retires at the end of the year.
        Pass this on to {Rob} when you can.
        {Holly} has swimming on Mondays.
        Our vet, Dr {Field}, was kind.
        We sat next to {Karl}-{Heinz} and {Aoife} {O'Shea}.
        {Michael} sold his boat.
        The parcel is addressed to {NAKAMURA}.
        Did {Liz} call back?
        {Smith} wants the figures by noon.
        My tutor is {João} de {Souza}.
        {Pepper} chewed the sofa again.
        Save a seat for {Bo} and me.
        {Faith}'s recital is at seven.
        Good night, {Oscar}.
        Meine Tante {Gudrun} wird achtzig.
        Я позвонил {Сергею} утром.
        Mon voisin {Théo} déménage.
        {Sarah} from legal approved it.
        {Cook} and {Ward} are on the night shift.""",
    "names, in lower case": """my uncle {stellan} builds boats
        can you text {amara} for me
        {pedro} forgot his keys
        the hamster is called {peanut}
        hey it's {yusuf}
        went out with {carla} on friday
        that was {tim}'s idea
        my manager {deepa} said no""",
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
    print(
        f"harmless, left alone: {len(lines) - len(changed)} of {len(lines)}", *changed, sep="\n  "
    )


if __name__ == "__main__":
    main()
