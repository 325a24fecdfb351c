-- Orthanc routing: each MR image goes to Scoutmark as it arrives, and Scoutmark picks out the localizers.
-- OnStableSeries would wait a minute. Orthanc does not retry what it could not forward.

local NODE = 'scoutmark' -- its name in DicomModalities
local NODE_AE_TITLE = 'SCOUTMARK'

local MR_IMAGE_CLASSES = {
  ['1.2.840.10008.5.1.4.1.1.4'] = true,
  ['1.2.840.10008.5.1.4.1.1.4.1'] = true,
  ['1.2.840.10008.5.1.4.1.1.4.4'] = true,
}

-- A result also goes back to the scanner of its study, if DicomModalities has an entry named
-- "results-" and that scanner's AE title, such as "results-MR1".
local function returnPath(instanceId)
  local study = ParseJson(RestApiGet('/instances/' .. instanceId .. '/study'))
  local known = {}
  for _, name in ipairs(ParseJson(RestApiGet('/modalities'))) do
    known[name] = true
  end
  for _, seriesId in ipairs(study['Series']) do
    local first = ParseJson(RestApiGet('/series/' .. seriesId))['Instances'][1]
    local sender = ParseJson(RestApiGet('/instances/' .. first .. '/metadata?expand'))['RemoteAET']
    if sender and known['results-' .. sender] then
      return 'results-' .. sender
    end
  end
end

function OnStoredInstance(instanceId, tags, metadata, origin)
  if MR_IMAGE_CLASSES[tags['SOPClassUID']] then
    -- Only what came over DICOM: an upload or an anonymised copy is no patient on the table.
    if origin['RequestOrigin'] == 'DicomProtocol' then
      SendToModality(instanceId, NODE)
    end
  elseif origin['RemoteAet'] == NODE_AE_TITLE then
    local scanner = returnPath(instanceId)
    if scanner then
      SendToModality(instanceId, scanner)
    end
  end
end
