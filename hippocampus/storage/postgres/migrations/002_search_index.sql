-- In these tables `machine` is empty for what all share. Notes are files of one machine.
create table marks (machine text, name text, value text not null, primary key (machine, name));

create sequence document_ids;
create table documents (
    id bigint primary key,
    key bytea not null,
    machine text not null,
    collection text not null,
    said double precision not null,
    due date,
    -- Hashes, so that no index holds a word: of a turn's session, of each term in order, and of
    -- the topic, the messages and the turns that it cites.
    session bigint,
    words bigint[] not null,
    tags bigint[] not null,
    length integer not null,
    speaker bytea not null,
    -- The text of a memory or a sealed note.
    spelling bytea,
    terms bytea not null,
    body bytea not null,
    unique (key, machine)
);
create index on documents (said, id);
create index on documents (collection, said, id);
create index on documents (session, said, id) where session is not null;
create index on documents (due) where due is not null;
-- Every search reads the pending list whole, so it is kept short.
create index on documents using gin (words) with (gin_pending_list_limit = 128);
alter table documents
    alter key set statistics 0, alter speaker set statistics 0, alter spelling set statistics 0,
    alter terms set statistics 0, alter body set statistics 0;

-- The triggers below keep these three in step with the documents.
create table tags (tag bigint, document bigint, primary key (tag, document));
create table frequencies (word bigint primary key, documents integer not null);
create table totals (
    machine text, collection text, speaker_hash bytea, speaker bytea not null,
    documents bigint not null, terms bigint not null,
    primary key (machine, collection, speaker_hash)
);
alter table totals alter speaker set statistics 0;

create function follow_documents() returns trigger language plpgsql as $$
declare
    sign integer := case tg_op when 'INSERT' then 1 else -1 end;
begin
    insert into totals as t
    select machine, collection, sha256(speaker), speaker, sign * count(*), sign * sum(length)
    from changed group by machine, collection, speaker
    on conflict (machine, collection, speaker_hash) do update
    set documents = t.documents + excluded.documents, terms = t.terms + excluded.terms;

    insert into frequencies as f
    select word, sign * count(distinct id) from changed, unnest(words) word group by word
    on conflict (word) do update set documents = f.documents + excluded.documents;

    if sign > 0 then
        insert into tags select unnest(tags), id from changed;
    else
        delete from tags where (tag, document) in (select unnest(tags), id from changed);
        delete from totals where documents = 0;
        delete from frequencies
        where documents = 0 and word = any (array(select unnest(words) from changed));
    end if;
    return null;
end $$;
-- A document is changed by deleting it and inserting it again.
create trigger added after insert on documents referencing new table as changed
    for each statement execute function follow_documents();
create trigger removed after delete on documents referencing old table as changed
    for each statement execute function follow_documents();

create table unembedded (document bigint primary key, machine text not null);
create table passages (
    document bigint,
    number smallint,
    -- One over the length of the sum of the document's passages. For a cue it is null.
    share real,
    -- Of unit length, and as wide as the model makes it.
    vector halfvec not null,
    primary key (document, number)
);
alter table passages alter vector set statistics 0;
-- The cast pads or cuts the signs to one width, so a change of model needs no new index.
create index nearest on passages using hnsw ((binary_quantize(vector)::bit(512)) bit_hamming_ops);

-- Takes out the notes of these machines. Each adds its own again when it next searches.
create function remove_notes(machines text[]) returns void language sql as $$
    with gone as (
        delete from documents where collection in ('sealed', 'notes') and machine = any (machines)
        returning id
    ), waiting as (delete from unembedded where document in (select id from gone))
    delete from passages where document in (select id from gone);
    delete from marks where machine = any (machines);
$$;
