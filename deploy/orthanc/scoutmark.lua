-- Orthanc routing: each MR image goes to Scoutmark as it arrives, and Scoutmark picks out the localizers.
-- (OnStableSeries would wait a minute.) Images wait while the node is down, and follow when it is back.

local NODE = 'scoutmark' -- its name in DicomModalities
local NODE_AE_TITLE = 'SCOUTMARK'
local BATCH = 200 -- images in one association
local RETRY_S = 3 -- while the node is down, Orthanc's other Lua callbacks are up to this much late

local MR_IMAGE_CLASSES = {
  ['1.2.840.10008.5.1.4.1.1.4'] = true,
  ['1.2.840.10008.5.1.4.1.1.4.1'] = true,
  ['1.2.840.10008.5.1.4.1.1.4.4'] = true,
}

local waiting = {} -- Orthanc's IDs of the images that the node does not have yet, oldest first
local job, jobSize = nil, 0 -- the one job that is sending the first of them
local strikes = 0 -- failures in a row of a node that answers C-ECHO and has room
local stopping = false -- Orthanc does not stop while new jobs keep coming

local function get(path)
  local answer = RestApiGet(path)
  return answer and ParseJson(answer)
end

-- The list outlives a restart of Orthanc in this file.
local function waitingFile()
  return (GetOrthancConfiguration()['StorageDirectory'] or 'OrthancStorage') .. '/scoutmark-waiting'
end

local function saveWaiting()
  local file = io.open(waitingFile(), 'w')
  if file then
    file:write(table.concat(waiting, '\n'))
    file:close()
  end
end

local function forward()
  while not job and not stopping and #waiting > 0 do
    local batch = {}
    jobSize = math.min(BATCH, #waiting)
    for index = 1, jobSize do
      if RestApiGet('/instances/' .. waiting[index]) then -- it may have been deleted
        batch[#batch + 1] = waiting[index]
      end
    end
    if #batch > 0 then
      -- After two strikes, pass over the images that the node refuses, so that they hold up no others.
      local order = { Resources = batch, Synchronous = false, Permissive = strikes >= 2 }
      local answer = RestApiPost('/modalities/' .. NODE .. '/store', DumpJson(order))
      job = answer and ParseJson(answer)['ID']
      return
    end
    waiting = table.move(waiting, jobSize + 1, #waiting, 1, {})
  end
end

function OnJobSuccess(jobId)
  if jobId == job then
    waiting, job, strikes = table.move(waiting, jobSize + 1, #waiting, 1, {}), nil, 0
    if #waiting == 0 then
      os.remove(waitingFile())
    end
    forward()
  end
end

function OnJobFailure(jobId)
  if jobId == job then
    job = nil
    local full = (RestApiGet('/jobs/' .. jobId) or ''):lower():find('0xa7')
    if not full and RestApiPost('/modalities/' .. NODE .. '/echo', '{"Timeout": 3}') then
      strikes = strikes + 1
    else
      strikes = 0
      saveWaiting()
      os.execute('sleep ' .. RETRY_S) -- Lua has no timer before Orthanc 1.11
    end
    forward()
  end
end

function Initialize()
  local file = io.open(waitingFile())
  if file then
    for instanceId in file:lines() do
      waiting[#waiting + 1] = instanceId
    end
    file:close()
    forward()
  end
end

function Finalize()
  stopping = true
  if #waiting > 0 then
    saveWaiting()
  end
end

-- A result also goes back to the scanner of its study, if DicomModalities has an entry for it. The entry's
-- name begins with "results-", and either its AET or the rest of its name is the scanner's AE title.
-- Orthanc allows few characters in a name, so write "results-MR-1" for "MR.1".
local function returnPath(instanceId)
  local modalities = get('/modalities?expand')
  for _, seriesId in ipairs(get('/instances/' .. instanceId .. '/study')['Series']) do
    local first = get('/series/' .. seriesId)['Instances'][1]
    local sender = get('/instances/' .. first .. '/metadata?expand')['RemoteAET'] or ''
    for name, modality in pairs(modalities) do
      local rest = name:match('^results%-(.+)')
      if rest and (modality['AET'] == sender or rest:gsub('%W', '-') == sender:gsub('%W', '-')) then
        return name
      end
    end
  end
end

function OnStoredInstance(instanceId, tags, metadata, origin)
  if MR_IMAGE_CLASSES[tags['SOPClassUID']] then
    -- Only what came over DICOM: an upload or an anonymised copy is no patient on the table.
    if origin['RequestOrigin'] == 'DicomProtocol' then
      waiting[#waiting + 1] = instanceId
      forward()
    end
  elseif
    origin['RemoteAet'] == NODE_AE_TITLE
    or (origin['RequestOrigin'] == 'Plugins' and tags['Manufacturer'] == 'Scoutmark') -- by STOW-RS
  then
    local scanner = returnPath(instanceId)
    if scanner then
      SendToModality(instanceId, scanner)
    end
  end
end
